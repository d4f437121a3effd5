"""From strips or eyes to templates."""
