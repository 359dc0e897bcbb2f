"""Training, evaluating and applying recognizers on cubes."""
