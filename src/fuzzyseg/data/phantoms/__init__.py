"""Seeded synthetic images with exact truth. They show that the software works, not how well it would in a clinic."""
