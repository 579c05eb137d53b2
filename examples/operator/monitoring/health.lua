-- Argo CD's health check for any kind whose status is a topology.Status.
local conditions = {}
for _, c in ipairs(obj.status and obj.status.conditions or {}) do
  -- A condition of an earlier generation says nothing of the spec that was just synced.
  if c.observedGeneration == obj.metadata.generation then
    conditions[c.type] = c
  end
end

local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end

local ready = conditions.Ready
if ready == nil then
  return { status = "Progressing", message = "waiting for the operator to see this spec" }
elseif holds("Blocked") then
  return { status = "Degraded", message = conditions.Blocked.message }
elseif holds("Stopped") then
  return { status = "Suspended", message = ready.message }
elseif holds("Ready") then
  return { status = "Healthy", message = holds("Warning") and conditions.Warning.message or ready.message }
elseif ready.reason == "Degraded" then
  return { status = "Degraded", message = ready.message }
end
return { status = "Progressing", message = ready.message }
