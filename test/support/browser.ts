import { chromium, firefox } from 'playwright-core'
import { onPath } from './needs.ts'

/**
 * With TEST_BROWSER=firefox the tests run in the system's Firefox, over WebDriver BiDi. Playwright is pinned for that:
 * 1.65.2 and 1.66.1 open no page without `emulation.setMediaFeaturesOverride`, which Debian's Firefox 153 lacks.
 */
export const isFirefox = process.env.TEST_BROWSER === 'firefox'

export const chromiumPath = ['chromium', 'chromium-browser', 'google-chrome'].map(onPath).find(Boolean)
const firefoxPath = ['firefox-esr', 'firefox'].map(onPath).find(Boolean)

export const browserNeeds = isFirefox ? { Firefox: firefoxPath } : { Chromium: chromiumPath }

export const startBrowser = () =>
  isFirefox
    ? firefox.launch({
        channel: 'moz-firefox',
        executablePath: firefoxPath,
        // As in headless Chromium, a scroll bar takes no width.
        firefoxUserPrefs: { 'ui.useOverlayScrollbars': 1 },
      })
    : chromium.launch({ executablePath: chromiumPath, args: ['--disable-gpu', '--disable-quic'] })
