"""Models side by side: two of them head to head, and all of them in a grid."""
