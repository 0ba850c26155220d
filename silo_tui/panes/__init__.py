"""The panes. Each draws one part of the session and posts messages, and none calls another."""
