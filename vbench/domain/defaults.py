"""Default settings, here so that `--help` can show them without loading what uses them."""

CONCURRENCY = 8
MOST_CONCURRENCY = 1024
MAX_TOKENS = 1024
REASONING_MAX_TOKENS = 16_384  # reasoning counts against the limit
LOCAL_REASONING_MAX_TOKENS = 4096  # half of a local model's context
MOST_TOKENS = 10_000_000
MOST_SAMPLES = 1000
TIMEOUT_SECONDS = 120
LONG_TIMEOUT_SECONDS = 600  # for a model that reasons or is self-hosted
REASONING_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")

RATED_PROMPTS = 0.15
RATED_TWICE = 0.2
RATING_PRICE = 0.40
TRUST_THRESHOLD = 0.6
STABILITY_ITEMS = 100

THEME_SAMPLE = 60  # failures from which a model proposes themes
MOST_THEME_SAMPLE = 500

SPOILT_OUTPUTS = 25
SEARCH_ROUNDS, MOST_SEARCH_ROUNDS = 8, 100
SEARCH_CASES, LEAST_SEARCH_CASES = 150, 10  # working ones, on which wordings are compared
TRIAL_CASES = (5, 20)
