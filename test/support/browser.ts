import { chromium } from 'playwright-core'
import { onPath } from './needs.ts'

export const chromiumPath = ['chromium', 'chromium-browser', 'google-chrome'].map(onPath).find(Boolean)

export const browserNeeds = { Chromium: chromiumPath }

export const startBrowser = () =>
  chromium.launch({ executablePath: chromiumPath, args: ['--disable-gpu', '--disable-quic'] })
