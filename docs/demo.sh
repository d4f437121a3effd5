#!/usr/bin/env bash
# The whole chain on artificial eyes, in the folder given: demo.sh FOLDER [EYES]
set -euo pipefail
mkdir -p "$1" && cd "$1"
eyes=${2:-40}

scores() { iris-normalize -q | iris-encode -q --method "$1" | iris-match -q -o "$2.csv"; }
shrunk() { iris-downscale -q eyes --size 29; }

echo "Drawing $eyes artificial eyes, and finding their irises"
iris-synth -q --eyes "$eyes" -o drawn
iris-prep -q drawn/images --align -o eyes
iris-view -q eyes --limit 24 -o eyes.png

printf '\nFull size, and shrunk to 29×29 pixels\n'
iris-sr -q eyes | scores learned full
shrunk | iris-sr -q --method bicubic | scores loggabor bicubic
shrunk | iris-sr -q | scores loggabor restored
shrunk | iris-sr -q | scores learned learned
iris-eer full.csv bicubic.csv restored.csv learned.csv --det stills.png \
    --name 'full, learned' --name 'bicubic, log-Gabor' --name 'net, log-Gabor' --name 'net, learned'

printf '\nSimulated poor video: single frames, and each sequence fused\n'
iris-synth -q --eyes "$eyes" --captures 2 --frames 6 --severity 1.5 | iris-normalize -q -o frames
iris-encode -q frames --method gabor2d | iris-match -q -o frames.csv
for method in mean lq robust; do
    iris-fuse -q frames --method $method | iris-encode -q --method gabor2d | iris-match -q -o $method.csv
done
iris-eer frames.csv mean.csv lq.csv robust.csv --det video.png

printf '\nPlots: %s/stills.png and video.png. The eyes: eyes.png.\n' "$1"
