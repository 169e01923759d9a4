"""The leaderboard: one static page."""
