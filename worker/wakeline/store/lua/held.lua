-- Reads who is paused or limited.

return maybe_held()
