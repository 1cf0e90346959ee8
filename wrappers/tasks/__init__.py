"""Small tasks from the papers, registered with Gymnasium."""
