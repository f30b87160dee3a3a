import { stringify } from 'csv-stringify/sync'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { parseTeams } from '../../model/people/teams-file.ts'

function read(text, encoding) {
  const notices = []
  return {
    members: parseTeams(Buffer.from(text, encoding), 'teams.csv', (text) => notices.push(text)),
    notices,
  }
}
const parse = (...file) => read(...file).members
const members = [
  { team: 'Front', name: 'Zoë One', email: 'one@example.com' },
  { team: 'Back, Core', name: 'Person Two', email: 'two@example.com' },
]

test.each([
  ['name,email,team\nZoë One,one@example.com,Front\nPerson Two,two@example.com,"Back, Core"'],
  [
    '\ufeffsep=;\r\nStaff list\r\n;;\r\nTEAM;E-Mail Address;Full name;Desk\r\nFront;one@example.com;Zoë One;4\r\n\r\nBack, Core; two@example.com ;Person Two;\r\n;x@example.com;No Team;\r\n',
  ],
  [
    '\ufeffTeam\tMember\rFront\tZoë One <one@example.com>\rBack, Core\tPerson Two <two@example.com>\r',
    'utf16le',
  ],
  ['Zoë One <one@example.com>;Front\nPerson Two <two@example.com>;Back, Core\n'],
  [
    '#,Name,Email,Note,Team\n#1,Zoë One,one@example.com,desk # 4,Front\n#2,Person Two,two@example.com,,"Back, Core"',
  ],
  [
    'name,email,team\nZoë One,one@example.com,Front\nteam,name,email\n"Back, Core",Person Two,two@example.com',
  ],
  [
    'name;email;team\nZoë\u00a0One;\u200bone@example.com;Front\nPerson  Two;(two@example.com);Back,\u00a0Core',
  ],
  ['team;name;Work email;Git email\nFront;Zoë One;one@example.com;\nBack, Core;Person Two;;two@example.com'],
  [
    '# ours, "all\n#new\nFront;Zoë One <one@example.com> # leads; mostly\nBack, Core;Person Two <two@example.com>',
  ],
])('a file of teams is read however it was saved: %#', (text, encoding) => {
  expect(parse(text, encoding)).toEqual(members)
})

test.each([
  ['One Person,Front\n', 'line 1: it is not an email and a team'],
  ['name,team\n,Front\n', 'line 2: it has no name and no email'],
  ['name,team\nZoë,Front\n', 'line 2: it is not UTF-8', 'latin1'],
  ['name,team\n', 'lists nobody'],
  ['name,email,team\nOne, Zoë,one@example.com,Front\n', 'line 2: it has more cells than the header'],
  [
    'email,team\none@example.com,Front\ntwo@example.com;Back\n',
    'line 3: its separator is not that of the other',
  ],
  ['one@example.com,Front\ntwo@example.com;Back\n', 'line 1: its separator is unclear'],
  [
    'a@example.com,A\nb@example.com,B\nc@example.com;C, D\n',
    'line 3: its separator is not that of the other',
  ],
  ['email,team\none@example.com,Squad # A\n', 'line 2: its "#" may start a comment or be part of the team'],
  [
    'team,email\nFront,one@example.com\n#Front,two@example.com\n',
    'line 3: "#Front" may be a team or a comment',
  ],
  ['email,team\none@example.com,#N/A\n', "line 2: its team is #N/A, which is a spreadsheet's error"],
  ['email,team\none@example.com,Front\ntwo@example.com,"Back\n', 'line 3: its quotes do not match'],
  ['email,team\none@example.com,"Front\ntwo@example.com,Back"\n', 'line 3: a quote above it is not closed'],
  ['name,email,team,desk\nOne, Zoë,one@example.com,Front\n', 'line 2: its email stands under the team'],
])('a file that could be misread is refused with the cause: %#', (text, cause, encoding) => {
  expect(() => parse(text, encoding)).toThrow(cause)
})

test('whatever the teams are called, a spreadsheet gives them back, with or without a header', () => {
  const names = [
    'Squad #A',
    'Squad #B',
    '#payments',
    'C#',
    'Ops; Infra',
    'Web, Mobile',
    'R&D\tLab',
    'the "B" team',
    '@acme/web',
  ]
  const teams = fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 4 })
  const property = fc.property(
    teams,
    fc.constantFrom(',', ';', '\t'),
    fc.boolean(),
    fc.boolean(),
    (teams, delimiter, header, teamFirst) => {
      const rows = teams.map((team, at) => ({ team, email: `p${at}@example.com` }))
      const columns = teamFirst ? ['team', 'email'] : ['email', 'team']
      expect(read(stringify(rows, { delimiter, header, columns, escape_formulas: true }))).toEqual({
        members: rows.map(({ team, email }) => ({ team: team.replace('\t', ' '), name: '', email })),
        notices: [],
      })
    },
  )
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test('a row with an email is no header, whatever its other cells say', () => {
  expect(parse('name,email,team\nAuthor,a@example.com,Squad\n')).toEqual([
    { team: 'Squad', name: 'Author', email: 'a@example.com' },
  ])
})

test('a row that is left out is named', () => {
  const rows = [
    'Early,early@example.com,Front',
    'name,email,team',
    'One,one@example.com,Front',
    '#Two,two@example.com,Front',
    'Three,three@example.com,',
    'Four,four@example.com',
  ]
  expect(read(rows.join('\n'))).toEqual({
    members: [{ team: 'Front', name: 'One', email: 'one@example.com' }],
    notices: [
      expect.stringContaining('line 4: left out as a comment'),
      'teams.csv, line 1: left out, since the header comes later',
      'teams.csv, lines 5, 6: left out, for lack of a team',
    ],
  })
})
