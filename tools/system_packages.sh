#!/bin/sh
# Install what PDF reports need, where it is missing: Pango, HarfBuzz's subsetter and a CJK font.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }
as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
has_library() { PATH="$PATH:/sbin:/usr/sbin" ldconfig -p 2>/dev/null | grep -q "$1"; }
has_fonts() { has fc-list && [ -n "$(fc-list :lang=ja)" ] && [ -n "$(fc-list :lang=zh-tw)" ]; }
has_venv() { "${PYTHON:-python3}" -c "import ensurepip" 2>/dev/null; }

if [ "$(uname)" = Darwin ]; then
    # macOS has its own Japanese and Chinese fonts.
    brew list pango >/dev/null 2>&1 || brew install pango
elif has_library libpangoft2 && has_library libharfbuzz-subset && has_fonts && has_venv; then
    :
elif has apt-get; then
    as_root apt-get update -q
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends \
        fontconfig libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 fonts-noto-cjk fonts-noto-core
    has_venv || as_root apt-get install -qy python3-venv
elif has dnf; then
    as_root dnf install -y pango harfbuzz google-noto-sans-cjk-fonts google-noto-sans-fonts
elif has pacman; then
    as_root pacman -S --needed --noconfirm pango noto-fonts-cjk noto-fonts
elif has apk; then
    as_root apk add pango harfbuzz-subset font-noto-cjk font-noto
else
    echo "For PDF reports, install Pango, HarfBuzz and Noto Sans CJK with your package manager." >&2
fi
