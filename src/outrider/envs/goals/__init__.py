"""Tasks whose observation carries a goal: mazes for a point and an Ant, and an arm by a wall."""
