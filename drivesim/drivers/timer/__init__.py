"""The baseline for learners: a hand-written controller whose eyes follow a timer."""
