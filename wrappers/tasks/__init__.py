"""Small tasks from the papers, registered with Gymnasium. A task's module is imported when it is made."""

import gymnasium


def _register(name: str, entry_point: str, time_limit: int | None, **kwargs: object) -> None:
    gymnasium.register(
        f"acbench/{name}-v0", f"{__name__}.{entry_point}", max_episode_steps=time_limit, kwargs=kwargs
    )


_register("SmallMDP", "mdp:make", None)
_register("SmallMDPContinuing", "mdp:make", 100, continuing=True)
_register("LQR", "lqr:LQR", 20)
_register("Baird", "baird:make", 1_000)
for _dimensions in (10, 25, 50):
    _register(f"Bandit{_dimensions}", "bandit:Bandit", None, dimensions=_dimensions)
_register("MountainCar", "control:MountainCar", 5_000)
_register("Pendulum", "control:Pendulum", 5_000)
_register("PuddleWorld", "control:PuddleWorld", 5_000)
