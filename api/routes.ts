// The routes of the `api` role, and what must hold before one of them reads the warehouse.
import { HttpError } from '../runtime/errors.ts'
import { addQueryRoutes, type App } from '../runtime/http/http-server.ts'
import type { TokenFile } from '../runtime/auth/tokens.ts'
import { requireHistory } from '../storage/warehouse/health/completeness.ts'
import type { RepoScope } from '../storage/warehouse/repo-scope.ts'
import { suggestsDamage } from '../storage/warehouse/health/scrub.ts'
import type { Warehouse } from '../storage/warehouse/warehouse.ts'
import { aliasRoutes } from './aliases.ts'
import { erasureRoutes } from './erase/routes.ts'
import { exportRoutes } from './export.ts'
import { followRoutes } from './follows.ts'
import { catalogRoutes, type QuestionParts, questionRoutes } from './questions.ts'
import { reportRoutes } from './report/routes.ts'
import { causesRoutes } from './repos/causes-routes.ts'
import { nameRoutes } from './repos/name-routes.ts'
import { repoRoutes } from './repos/routes.ts'
import { signatureRoutes } from './repos/signature-routes.ts'
import { verifyRoutes } from './repos/verify-routes.ts'
import { ruleRoutes } from './rules.ts'
import { searchRoutes } from './search.ts'
import { sqlRoutes } from './sql.ts'
import { teamRoutes } from './teams.ts'
import { watchRoutes } from './watches.ts'

declare module 'fastify' {
  interface FastifyRequest {
    /** What an answer must say of history that is missing from the warehouse. */
    notices: string[]
  }
}

export function apiRoutes(
  app: App,
  parts: QuestionParts & { scope: RepoScope; tokens: TokenFile; unlimitedWarehouse: Warehouse },
): void {
  app.decorateRequest('notices')
  const needsHistory = (app: App) =>
    app
      .addHook('preHandler', async (request) => {
        request.notices = await requireHistory(parts.warehouse)
      })
      .setErrorHandler((cause) => {
        if (!suggestsDamage(cause)) throw cause
        const message = 'history is missing, as the warehouse is damaged: see `revtap status`'
        throw Object.assign(new HttpError(503, message), { cause })
      })

  catalogRoutes(app)
  addQueryRoutes(app, parts.settings.querySeconds, (app) => {
    needsHistory(app)
    for (const addRoutes of [
      questionRoutes,
      reportRoutes,
      sqlRoutes,
      ruleRoutes,
      aliasRoutes,
      teamRoutes,
      searchRoutes,
      watchRoutes,
      repoRoutes,
      nameRoutes,
      verifyRoutes,
      causesRoutes,
      signatureRoutes,
      followRoutes,
    ]) {
      addRoutes(app, parts)
    }
  })
  // An export or an erasure may take hours, so it takes none of its token's places for questions.
  void app.register(async (app: App) =>
    erasureRoutes(needsHistory(app), { ...parts, warehouse: parts.unlimitedWarehouse }),
  )
  void app.register(async (app: App) => exportRoutes(needsHistory(app), parts))
}
