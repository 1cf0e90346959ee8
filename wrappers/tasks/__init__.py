"""Small tasks from the papers, registered with Gymnasium. A task's module is imported when it is made."""

import gymnasium


def _register(name: str, entry_point: str, time_limit: int | None, **kwargs: object) -> None:
    gymnasium.register(
        f"acbench/{name}-v0", f"{__name__}.{entry_point}", max_episode_steps=time_limit, kwargs=kwargs
    )


_register("SmallMDP", "mdp:make", None)
_register("SmallMDPContinuing", "mdp:make", 100, continuing=True)
_register("LQR", "lqr:LQR", 20)
