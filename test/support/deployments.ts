let count = 0

/** A deployment as docs/delivery.md describes it. `more` has further dimensions. */
export const deploymentEvent = (repo, commit, time, more = {}) => ({
  type: 'custom',
  app: 'revtap',
  event_type: 'deployment',
  id: `deployment-${count++}`,
  timestamp: new Date(time).toISOString(),
  dimensions: { repo, commit, ...more },
})
