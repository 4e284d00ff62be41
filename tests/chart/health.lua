-- Runs examples/argocd/health.lua as Argo CD does: in Lua 5.1, with `obj` and few libraries.
local function health(obj)
  local check = assert(loadfile("examples/argocd/health.lua"))
  return setfenv(check, { obj = obj, ipairs = ipairs })()
end

local function cluster(changes)
  local conditions = {}
  local well = { StoreReady = { "True" }, Ready = { "True" }, Degraded = { "False" }, StoreLost = { "False" } }
  for kind, usual in pairs(well) do
    local state = changes[kind] or usual
    table.insert(conditions, { type = kind, status = state[1], reason = state[2], message = kind })
  end
  return { metadata = { generation = 2 }, status = { observedGeneration = changes.seen or 2, conditions = conditions } }
end

for name, case in pairs({
  new = { { metadata = { generation = 1 } }, "Progressing" },
  changed = { cluster({ seen = 1 }), "Progressing" },
  serving = { cluster({}), "Healthy", "Ready" },
  unused = { cluster({ Ready = { "False", "NoMembers" } }), "Healthy" },
  formatting = { cluster({ Ready = { "False", "StoreNotReady" } }), "Progressing" },
  rolling = { cluster({ Degraded = { "True", "ReplicaMissing" } }), "Progressing", "Degraded" },
  invalid = { cluster({ Degraded = { "True", "InvalidSpec" } }), "Degraded", "Degraded" },
  lost = { cluster({ StoreLost = { "True", "Lost" }, Degraded = { "True" } }), "Degraded", "StoreLost" },
}) do
  local found = health(case[1])
  assert(found.status == case[2], name .. " is " .. found.status)
  assert(case[3] == nil or found.message == case[3], name .. " says " .. found.message)
end
