"""What a request may ask for. Past the limits it is refused at once."""

SAMPLES = 100
UNCERTAINTY = ("none", "model", "full")  # the graph takes the position

MAX_HORIZON = 10_000
MAX_WINDOW = 100_000
MAX_SAMPLES = 1_000_000
MAX_VALUES = 500_000_000  # series x paths x horizon x targets in one result: 4 GB
MAX_READING = 1e30  # loggers write numbers beyond this for "no value"
