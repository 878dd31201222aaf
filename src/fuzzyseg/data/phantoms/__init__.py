"""Seeded synthetic images with exact truth. They show that the software runs, not how well it would do."""
