"""Reports as single HTML files. A page holds no script and loads nothing, so it is safe to send and to open."""
