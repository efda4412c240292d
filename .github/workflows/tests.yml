# This workflow has not been run: it was written with no access to GitHub's runners. Expect to adjust it.
# .ci/run is what every change passes, and .ci/stand-ins imitates other systems on Linux.
name: tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      PIP_ONLY_BINARY: ":all:" # set-up must need no compiler
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install Mesa and a virtual screen
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y libgl1 libegl1 libegl-mesa0 libglx-mesa0 libgl1-mesa-dri xvfb xdotool

      # Windows' own software renderer stops at OpenGL 1.1.
      - name: Install Mesa
        if: runner.os == 'Windows'
        uses: ssciwr/setup-mesa-dist-win@v3
      - name: Choose its llvmpipe
        if: runner.os == 'Windows'
        run: echo GALLIUM_DRIVER=llvmpipe >> "$GITHUB_ENV"

      - name: Set up, and describe the driver
        if: runner.os != 'macOS'
        run: python tools/start.py doctor
      - name: Check every port
        if: runner.os != 'macOS'
        run: python tools/start.py check --pictures pictures --report report.html
      - name: Run the tests
        if: ${{ !cancelled() && runner.os != 'macOS' }}
        run: python tools/start.py test -q

      # Hosted Macs refuse glfw a context (https://github.com/glfw/glfw/issues/2570), so no OpenGL runs there.
      - name: Check every simulator, with no OpenGL
        if: runner.os == 'macOS'
        run: python tools/start.py check --cpu --report report.html
      - name: Run the tests that need no OpenGL
        if: ${{ !cancelled() && runner.os == 'macOS' }}
        run: python tools/start.py test -q -m "not gl"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.os }}
          path: |
            report.html
            pictures/
            glports-failures/
