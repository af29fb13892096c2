# The fixture model answers, so this needs no key. `npm ci` needs package-lock.json and Context Lab's tarball checked in.
name: context
on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: npm ci
      - run: npm test
      # To see a failure in the console, unpack this and run: npx context-lab --data .context-lab
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: context
          include-hidden-files: true
          path: |
            junit.xml
            .context-lab
