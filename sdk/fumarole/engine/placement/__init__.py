"""Which nodes a task fits and which is best, with every node considered and little worked out twice."""
