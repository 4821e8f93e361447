-- Runs the read command ARGV[2] on KEYS[1] with the arguments after it. In the
-- reply, each large JSON object is cut down to the fields that ARGV[1] lists,
-- and its size. The fields of its jobs' arguments are never taken for its own.
if #KEYS == 0 then return 1 end

local large, edge = 1024, 500

-- Decoding takes long, and Redis serves nobody meanwhile. But a field that comes
-- before the first inner bracket, or after the last, is plainly at the top level.
local function from_edges(json)
  local head = json:sub(1, edge):match('^{[^%[{]*') or ''
  local tail = (json:sub(-edge):reverse():match('^}[^%]}]*') or ''):reverse()
  local edges = head .. '\\' .. tail -- Neither pattern below matches across the backslash.
  local fields = {}
  for name in ARGV[1]:gmatch('%S+') do
    local key = '[{,]"' .. name .. '":'
    fields[name] = edges:match(key .. '"([^"\\]*)"') or tonumber(edges:match(key .. '([%d.]+)[,}]') or '')
    if not fields[name] then return nil end
  end
  return fields
end

local function from_whole(json)
  local ok, object = pcall(cjson.decode, json)
  local fields = {}
  if ok and type(object) == 'table' then
    for _, name in ipairs({'queue', 'enqueued_at', 'created_at', 'run_at'}) do
      local value = object[name]
      if type(value) == 'string' and #value <= large or type(value) == 'number' and math.abs(value) < 1e300 then
        fields[name] = value
      end
    end
  end
  return fields
end

local function shorten(value)
  if type(value) ~= 'string' or #value <= large then return value end
  local fields = from_edges(value) or from_whole(value)
  fields.spillway_size = #value
  return cjson.encode(fields)
end

local reply = redis.pcall(ARGV[2], KEYS[1], unpack(ARGV, 3))
if type(reply) ~= 'table' then return shorten(reply) end
if reply.err and not reply.err:find('WRONGTYPE') then
  return redis.error_reply(reply.err .. ' (' .. ARGV[2] .. ')')
end
for i, value in ipairs(reply) do reply[i] = shorten(value) end
return reply
