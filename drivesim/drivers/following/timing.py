"""The pace at which followers decide."""

from drivesim.scenarios.car_following import CarFollowing

RATE = CarFollowing.rate  # decisions per second
DT = 1 / RATE
