// The named questions, in the order in which they are listed.
import { crossed } from './advice/crossed.ts'
import { related } from './advice/related.ts'
import { reviewers } from './advice/reviewers.ts'
import { activity } from './answers/activity.ts'
import { audit } from './answers/audit.ts'
import { blob } from './answers/blob.ts'
import { changedFiles } from './answers/changed-files.ts'
import { commit } from './answers/commit.ts'
import { commits, whoTouched } from './answers/commits.ts'
import { components } from './answers/components.ts'
import { coupling } from './answers/coupling.ts'
import { crossComponent } from './answers/cross-component.ts'
import { delivery } from './answers/delivery.ts'
import { file } from './answers/file.ts'
import { fixRate } from './answers/fix-rate.ts'
import { fixes } from './answers/fixes.ts'
import { hotspots } from './answers/hotspots.ts'
import { isolation } from './answers/isolation.ts'
import { ownership } from './answers/ownership.ts'
import { authors } from './answers/people.ts'
import { push } from './answers/push.ts'
import { forcePushes, pushes } from './answers/pushes.ts'
import { release } from './answers/release.ts'
import { releases } from './answers/releases.ts'
import { findings } from './findings/findings.ts'

export const questions = {
  findings,
  'cross-component': crossComponent,
  components,
  isolation,
  coupling,
  fixes,
  'fix-rate': fixRate,
  hotspots,
  authors,
  ownership,
  related,
  reviewers,
  crossed,
  'who-touched': whoTouched,
  commits,
  releases,
  delivery,
  'changed-files': changedFiles,
  activity,
  pushes,
  'force-pushes': forcePushes,
  push,
  blob,
  commit,
  file,
  release,
  audit,
}

export type QuestionName = keyof typeof questions
