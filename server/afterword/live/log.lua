-- A conversation's log: a stream of entries, and a hash that says how far it has got. log.py explains both.
-- KEYS: the lane's mark, the hash, the stream. ARGV: the step, the channel, and then the step's own.
-- log.py puts `local MARK = '…'` before this text.
local call, mark_key, head_key, stream = redis.call, KEYS[1], KEYS[2], KEYS[3]
local step, channel = ARGV[1], ARGV[2]
local HEAD_LIFE, EMPTY_HEAD_LIFE = 3600000, 600000

local mark = call('GET', mark_key) or ''
if step == 'claim' and mark == ARGV[3] then
  call('SET', mark_key, MARK)
  mark = MARK
end
if mark ~= MARK or step == 'claim' then return { 'mark', mark } end

local function text(number) return string.format('%.0f', number) end

local stored = call('HMGET', head_key, 'mark', 'epoch', 'version', 'base', 'fence', 'top', 'seq', 'writers')
local epoch, has_writers = stored[2], stored[8] == '1'
local version, base, fence = tonumber(stored[3]), tonumber(stored[4]), tonumber(stored[5])
local top, seq = tonumber(stored[6]), tonumber(stored[7])
local exists = stored[1] == MARK and (not has_writers or call('EXISTS', stream) == 1)
if exists and has_writers then -- they add entries without this script
  local last = call('XREVRANGE', stream, '+', '(' .. epoch .. '-' .. text(top), 'COUNT', 1)[1]
  if last then
    local first, count = last[2][2]:match('^(%d+) (%d+)')
    top, seq = tonumber(last[1]:match('%d+$')), first + count - 1
  end
end

local function reply(outcome) return { outcome, epoch, version, base, top, seq } end

local function publish(entry) call('SPUBLISH', channel, epoch .. ' ' .. entry) end

local function begin_again(at)
  call('DEL', head_key, stream)
  local clock = call('TIME')
  epoch = text(math.max(clock[1] * 1000000 + clock[2], (tonumber(epoch) or 0) + 1))
  version, base, fence, top, seq, has_writers = at, at, at, 0, 0, false
end

local function entry(count, writer, bodies)
  return text(seq + 1) .. ' ' .. count .. ' ' .. text(version) .. ' ' .. writer .. '\n' .. bodies
end

local function add(value, count)
  top = math.max(top + 1, (seq + 1) * 1000)
  call('XADD', stream, epoch .. '-' .. text(top), 'e', value)
  seq = seq + count
end

local function save_head()
  call('HSET', head_key, 'mark', MARK, 'epoch', epoch, 'version', text(version), 'base', text(base),
    'fence', text(fence), 'top', text(top), 'seq', text(seq), 'writers', has_writers and 1 or 0)
  call('PEXPIRE', head_key, version == 0 and EMPTY_HEAD_LIFE or HEAD_LIFE)
end

-- Entries carry no time, but versions follow the clock. So the hash notes a place and its version, and cuts there
-- once that version is old enough.
local function trim(upto)
  local place, at = unpack(call('HMGET', head_key, 'noted_place', 'noted_version'))
  if place and tonumber(at) > upto then return end
  if place then call('XTRIM', stream, 'MINID', place) end
  call('HSET', head_key, 'noted_place', epoch .. '-' .. text(top), 'noted_version', text(version))
end

-- A writer publishes straight to the hubs that follow. A new one stops it, so that it learns of that hub.
if step == 'look' then
  if not exists then return { 'missing' } end
  -- A Redis that is full refuses this, and must still say where the log stands.
  local is_new = ARGV[3] and redis.pcall('HSETNX', head_key, '@' .. ARGV[3], 1) == 1
  if is_new and has_writers and top < (seq + 1) * 1000 then
    add(entry(0, '0 @', ''), 0)
  end
  return reply('ok')
end

-- Unless someone else has done so, or has brought it on, since the caller looked.
if step == 'begin' then
  if not exists or (epoch == ARGV[4] and version == tonumber(ARGV[5])) then
    begin_again(tonumber(ARGV[3]))
    save_head()
    publish(entry(0, '0 -', ''))
  end
  return reply('ok')
end

if step == 'write' then
  local checked, count = tonumber(ARGV[4]), tonumber(ARGV[5])
  if not exists or epoch ~= ARGV[3] then return { 'missing' } end
  if checked < fence or checked > version or not has_writers then return reply('fenced') end
  local value = entry(count, ARGV[6], ARGV[7])
  add(value, count)
  publish(value)
  local hubs = reply('ok')
  for _, field in ipairs(call('HKEYS', head_key)) do
    if field:sub(1, 1) == '@' then hubs[#hubs + 1] = field:sub(2) end
  end
  return hubs
end

-- step == 'change'
local previous, next_version, relies_on, is_forced = tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5], ARGV[6] == '1'
local is_fence, keeps_writers, count, bodies = ARGV[7] == '1', ARGV[8] == '1', tonumber(ARGV[9]), ARGV[10]
if exists and version >= next_version then return reply('ok') end
if not exists and count == 0 and not keeps_writers then
  call('SPUBLISH', channel, '- 1 0 0 0 -\n')
  return { 'missing' }
end
if relies_on ~= '' and not (exists and epoch == relies_on) then
  begin_again(next_version)
  count, bodies = 0, ''
elseif exists and version ~= previous and not is_forced then
  return reply('gap')
elseif not exists or version ~= previous then
  begin_again(previous)
end
version, has_writers = next_version, keeps_writers
local value = entry(count, '0 -', bodies)
if is_fence then fence = version end
-- Even an entry with no events takes the place that a writer would use next, which stops that writer.
if count > 0 or is_fence or (has_writers and call('EXISTS', stream) == 0) then add(value, count) end
save_head()
trim(tonumber(ARGV[11]))
call('PEXPIRE', stream, has_writers and HEAD_LIFE or ARGV[12])
publish(value)
return reply('ok')
