"""What a review needs from outside: a change as git sees it, and Open Code Review's plan for it."""
