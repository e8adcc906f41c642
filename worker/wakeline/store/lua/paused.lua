-- Reads who is under a pause.

return paused_names()
