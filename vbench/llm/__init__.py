"""Model calls. The only place that imports litellm."""
