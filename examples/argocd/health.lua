-- Argo CD's health check for a SequenceCluster. Argo CD supplies `obj`.
--
-- A cluster that no pod has joined yet is healthy, so that it can sync in a wave before its pods.
local status = obj.status
if status == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the operator." }
end

local conditions = {}
for _, condition in ipairs(status.conditions) do
  conditions[condition.type] = condition
end

for _, kind in ipairs({ "StoreLost", "Degraded" }) do
  -- Every rollout of the store has a replica missing, and must not fail the sync.
  if conditions[kind].status == "True" and conditions[kind].reason ~= "ReplicaMissing" then
    return { status = "Degraded", message = conditions[kind].message }
  end
end
if conditions.Degraded.status == "True" then
  return { status = "Progressing", message = conditions.Degraded.message }
end
local ready = conditions.Ready
if ready.status == "True" or ready.reason == "NoMembers" then
  return { status = "Healthy", message = ready.message }
end
return { status = "Progressing", message = ready.message }
