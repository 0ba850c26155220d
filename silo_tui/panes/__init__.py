"""Each pane draws one thing from the session and posts messages. None reaches into another."""
