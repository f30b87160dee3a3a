/** The options without which some questions cannot be asked, by question. */
export const requiredOptions = ({
  path = '**',
  commit,
  blob = '1'.repeat(40),
  push,
  file = 'a',
  tag = 'v2',
}) => ({
  'who-touched': { path },
  related: { path: file },
  reviewers: { path: file },
  crossed: { path: file },
  commit: { id: commit },
  blob: { id: blob },
  push: { id: push },
  file: { name: file },
  release: { name: tag },
})

/** The values of some columns in each row. */
export const pick = (rows, ...names) => rows.map((row) => names.map((name) => row[name]))

/** Saves the teams, from rows of a team, an email and perhaps a name. */
export const saveTeams = (revtap, ...rows) =>
  revtap.put('/v1/teams', { members: rows.map(([team, email, name]) => ({ team, email, name })) })
