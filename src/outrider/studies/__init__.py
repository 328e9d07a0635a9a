"""From a request for runs to finished folders: planning, workers and study files."""
