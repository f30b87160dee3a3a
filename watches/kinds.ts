// What a watch can be. The command line reads this too, so it imports nothing.

export const watchedQuestions = [
  'pushes',
  'force-pushes',
  'cross-component',
  'commits',
  'who-touched',
  'blob',
] as const
export type WatchedQuestion = (typeof watchedQuestions)[number]

export const watchFormats = ['json', 'slack'] as const
export type WatchFormat = (typeof watchFormats)[number]

/** These choose among, or sum up, the rows of the past. */
export const unwatchedOptions = ['limit', 'since', 'until', 'rev', 'release', 'by', 'within', 'each-push']
