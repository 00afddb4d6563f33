-- Every change to a job record, each one atomic. Times are Redis's own, in milliseconds,
-- so that workers' clocks need not agree.
--
-- A record is a hash: `request`, `kind`, `state`, `created`, `finished`, `generation`, `error`,
-- `parts` (names, in plan order), `total`, `open` (parts without an outcome), `follow_up`, and
-- for each step `step:<name>` (its state), `in:<name>` and `out:<name>`. record.py has the words.

local DUE, OPEN, INDEX = KEYS[1], KEYS[2], KEYS[3]
local operation, prefix, id = ARGV[1], ARGV[2], ARGV[3]
local job = prefix .. id

local KEEP_MS = 24 * 3600 * 1000
local MAX_CRASHES = 3
local FIRST_RESEND_MS = 3000
local GRACE_MS = 500 -- For a step that Celery usually sends by itself, as the chord does the finish.

local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function load(name)
  local stored = redis.call('HGET', job, 'step:' .. name)
  return stored and cjson.decode(stored)
end

local function save(name, step, due)
  redis.call('HSET', job, 'step:' .. name, cjson.encode(step))
  if due then
    redis.call('ZADD', DUE, due, id .. '/' .. name)
  else
    redis.call('ZREM', DUE, id .. '/' .. name)
  end
end

local function enqueue(name, delay, remote)
  local earlier = load(name) or {}
  save(name, {state = 'waiting', attempts = earlier.attempts or 0, crashes = 0, outages = 0,
    resends = 0, remote = remote or earlier.remote}, now + delay)
end

local function parts()
  return cjson.decode(redis.call('HGET', job, 'parts') or '[]')
end

local function steps()
  local names = parts()
  table.insert(names, 'plan')
  table.insert(names, 'finish')
  return names
end

local function close(state, reason)
  redis.call('HSET', job, 'state', state, 'finished', now, 'error', reason or '')
  redis.call('SREM', OPEN, id)
  redis.call('ZREMRANGEBYSCORE', INDEX, '-inf', now - KEEP_MS)
  local join = redis.call('HGET', job, 'join')
  if redis.call('GET', join) == id then redis.call('DEL', join) end

  -- Keep only what a retry would need: inputs hold users' text.
  local replans = redis.call('HGET', job, 'replans') == '1'
  local all_done = state == 'done'
  for _, name in ipairs(parts()) do
    local done = load(name).state == 'done'
    all_done = all_done and done
    if done or replans then redis.call('HDEL', job, 'in:' .. name) end
  end
  if all_done or replans then
    redis.call('HDEL', job, 'out:plan')
    for _, name in ipairs(parts()) do redis.call('HDEL', job, 'out:' .. name) end
  end
  redis.call('PEXPIRE', job, KEEP_MS)
end

-- Record a step's one outcome. Returns 'last' when that makes the finish ready.
local function settle(name, step, state, output, reason)
  step.state, step.finished, step.token, step.error = state, now, nil, reason
  save(name, step)
  if output then redis.call('HSET', job, 'out:' .. name, output) end
  if name == 'finish' or (name == 'plan' and state ~= 'done') then
    close(state == 'done' and 'done' or 'failed', reason)
  elseif name ~= 'plan' and redis.call('HINCRBY', job, 'open', -1) == 0 then
    enqueue('finish', GRACE_MS)
    return 'last'
  end
  return 'recorded'
end

-- The step, if `token` still holds its lease.
local function held(name, token)
  local step = load(name)
  if step and step.token == token then return step end
end

local function unless_empty(text)
  if text ~= '' then return text end
end

local operations = {}

function operations.submit(request, kind, join, stamp)
  local other = redis.call('GET', join)
  if other then
    local fields = redis.call('HMGET', prefix .. other, 'state', 'stamp', 'step:plan')
    -- It covers our input if it has yet to read it, or if nothing has changed since it was sent.
    if fields[1] == 'running' and (fields[2] == stamp or cjson.decode(fields[3]).attempts == 0) then
      return other
    end
  end
  redis.call('HSET', job, 'request', request, 'kind', kind, 'state', 'running', 'created', now,
    'generation', 1, 'join', join, 'stamp', stamp)
  redis.call('SET', join, id)
  redis.call('SADD', OPEN, id)
  redis.call('ZADD', INDEX, now, id)
  enqueue('plan', FIRST_RESEND_MS)
  return id
end

function operations.claim(name, token, worker, lease)
  local step = load(name)
  if not step then return 'not ready' end
  if step.state == 'running' then
    if step.expires > now then return 'running elsewhere' end
    step.crashes = step.crashes + 1
    if step.crashes >= MAX_CRASHES then
      settle(name, step, 'dead', nil, 'Its process died or froze ' .. MAX_CRASHES
        .. ' times without progress, last on ' .. step.worker .. '.')
      return 'dead'
    end
  elseif step.state ~= 'waiting' then
    return 'already ended'
  elseif (step.not_before or 0) > now then
    return 'backing off'
  end
  step.state, step.token, step.worker, step.resends = 'running', token, worker, 0
  step.attempts, step.started, step.expires = step.attempts + 1, now, now + lease
  save(name, step, step.expires)
  return 'claimed'
end

function operations.end_lease(name, worker)
  local step = load(name)
  if step and step.state == 'running' and step.worker == worker then
    step.expires = now
    save(name, step, now + GRACE_MS) -- Celery usually delivers it again before that.
  end
end

-- A worker has died with its pool, and with the messages that it had taken ahead.
function operations.take_over(worker)
  for _, name in ipairs(steps()) do
    local step = load(name) or {}
    if step.state == 'running' and step.worker:match('^(.*)/') == worker then
      step.expires = now
      save(name, step, now)
    elseif step.state == 'waiting' then
      save(name, step, math.max(now, step.not_before or 0))
    end
  end
end

function operations.renew(name, token, lease, progressed)
  local step = held(name, token)
  if not step then return 'lost' end
  step.expires = now + lease
  if progressed == '1' then step.crashes, step.outage_since = 0, nil end
  save(name, step, step.expires)
  return 'held'
end

function operations.is_held(name, token)
  local step = held(name, token)
  return step and step.expires > now and 'held' or 'lost'
end

function operations.planned(name, token, shared, replans, names, remote)
  local step = held(name, token)
  if not step then return 'lost' end
  local planned, is_remote = cjson.decode(names), cjson.decode(remote)
  redis.call('HSET', job, 'parts', names, 'total', #planned, 'open', #planned, 'replans', replans)
  for index, part in ipairs(planned) do
    redis.call('HSET', job, 'in:' .. part, ARGV[9 + index])
    enqueue(part, FIRST_RESEND_MS, is_remote[part])
  end
  settle(name, step, 'done', shared)
  if #planned > 0 then return 'recorded' end
  enqueue('finish', GRACE_MS)
  return 'last'
end

function operations.settle(name, token, output, reason)
  local step = held(name, token)
  if not step then return 'lost' end
  return settle(name, step, reason == '' and 'done' or 'failed', unless_empty(output),
    unless_empty(reason))
end

function operations.finish_and_submit(name, token, output, next_id, request, kind, join, stamp)
  if operations.settle(name, token, output, '') == 'lost' then return false end
  local finished = job
  id, job = next_id, prefix .. next_id
  local submitted = operations.submit(request, kind, join, stamp)
  redis.call('HSET', finished, 'follow_up', submitted)
  return submitted
end

-- A step cannot read what the plan left for it. The plan is made anew, once.
function operations.replan(name, token)
  if not held(name, token) or redis.call('HSETNX', job, 'replanned', 1) == 0 then return 0 end
  for _, each in ipairs(steps()) do
    redis.call('HDEL', job, 'step:' .. each, 'in:' .. each, 'out:' .. each)
  end
  redis.call('HDEL', job, 'parts', 'total', 'open')
  enqueue('plan', 0)
  return 1
end

function operations.postpone(name, token, delay, reason)
  local step = held(name, token)
  if not step then return 'lost' end
  step.state, step.token, step.error = 'waiting', nil, reason
  step.outages, step.not_before = step.outages + 1, now + delay
  step.outage_since = step.outage_since or step.started
  save(name, step, step.not_before + GRACE_MS) -- Celery retries it at `not_before`.
  return 'recorded'
end

-- Take a due step for resending, and put off its next turn. Only one reconciler wins.
function operations.take_due(name)
  local member = id .. '/' .. name
  local due = redis.call('ZSCORE', DUE, member)
  if not due or tonumber(due) > now then return 'not due' end
  local step = load(name)
  if not step then
    redis.call('ZREM', DUE, member)
    return 'gone'
  end
  -- Quick at first, for a lost message; then slow, for a step that only waits its turn.
  local delay = step.resends < 10 and math.min(FIRST_RESEND_MS * 2 ^ step.resends, 10000) or 60000
  step.resends = step.resends + 1
  save(name, step, now + delay)
  return 'taken'
end

function operations.cancel()
  if redis.call('HGET', job, 'state') ~= 'running' then return 'not running' end
  for _, name in ipairs(steps()) do
    local step = load(name)
    if step and (step.state == 'waiting' or step.state == 'running') then
      step.state, step.token = 'cancelled', nil
      save(name, step)
    end
  end
  close('cancelled')
  return 'cancelled'
end

-- Start a new generation of the steps that did not succeed. Returns their names.
function operations.retry(request)
  local state = redis.call('HGET', job, 'state')
  if not state or state == 'running' then return {} end
  local again = {}
  for _, name in ipairs(parts()) do
    if load(name).state ~= 'done' then table.insert(again, name) end
  end
  if #again == 0 and state == 'done' then return {} end

  local open = #again
  if load('plan').state ~= 'done' or redis.call('HGET', job, 'replans') == '1' then
    for _, name in ipairs(parts()) do redis.call('HDEL', job, 'step:' .. name) end
    redis.call('HDEL', job, 'parts', 'total')
    again, open = {'plan'}, 0
  elseif open == 0 then
    again = {'finish'}
  end
  redis.call('HDEL', job, 'step:finish', 'out:finish', 'finished', 'error')
  for _, name in ipairs(again) do
    redis.call('HDEL', job, 'out:' .. name)
    enqueue(name, FIRST_RESEND_MS)
  end
  redis.call('HSET', job, 'state', 'running', 'open', open, 'request', request)
  redis.call('HINCRBY', job, 'generation', 1)
  redis.call('PERSIST', job)
  redis.call('SADD', OPEN, id)
  redis.call('ZADD', INDEX, now, id)
  return again
end

return operations[operation](unpack(ARGV, 4, 11))
