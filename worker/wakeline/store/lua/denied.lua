-- Returns the places, from 1, of the commands that this user may not run. ARGV[1]: the commands, as JSON.
-- It runs without the prelude, whose own commands may be among those.

local denied = {}
if not redis.acl_check_cmd then return denied end
for place, command in ipairs(cjson.decode(ARGV[1])) do
  if not redis.acl_check_cmd(unpack(command)) then denied[#denied + 1] = place end
end
return denied
