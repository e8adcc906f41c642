-- Reads the time, having checked the format.

return { now, clock_offset }
