// Erases the labels and the globs in the token file.
import type { TokenFile } from '../../runtime/auth/tokens.ts'
import { errorMessage } from '../../runtime/errors.ts'
import type { Eraser } from '../../schemas/erasure/eraser.ts'

/** Returns what an admin still has to do. */
export async function eraseTokens(
  tokens: Pick<TokenFile, 'eraseLabels' | 'eraseScopes'>,
  eraser: Eraser,
): Promise<string[]> {
  // A token that was made after a repository's erasure names its successor.
  const eraseGlob = (glob: string, created: number) =>
    eraser
      .repoName(glob)
      .replace(/[^{},*]+/g, (name) =>
        created <= eraser.timeOfRepoName(name) ? eraser.whole(name, ['repo'])!.pseudonym : name,
      )
  try {
    await tokens.eraseLabels(eraser.text)
    const working = await tokens.eraseScopes(eraseGlob)
    return working.map(
      (id) => `the token ${id} has an erased value in its --repos: revoke it, and erase again`,
    )
  } catch (error) {
    return [`a token's label or --repos still holds it, so edit the token file: ${errorMessage(error)}`]
  }
}
