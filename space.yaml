# Read by `stylehub deploy`, which turns it into the Space's front matter and settings. See docs/deploy.md.
title: stylehub
short_description: Give a photo the look of a painting or a collection
emoji: 🎨
colorFrom: indigo
colorTo: yellow
license: mit
tags: [style-transfer, image-to-image]

# zero-a10g is ZeroGPU. Dedicated GPUs such as t4-small, l4x1 and a10g-small are billed by the hour.
hardware: zero-a10g
sdk_version: "6.34.0"
python_version: "3.12.12"

# Downloaded when the Space is built: repository, file, commit.
preload_from_hub:
  - timm/vgg16.tv_in1k model.safetensors b8d8aa2dd860af9233c8c67385a8097fd6c35d3f

# Environment variables, which anyone can read. For example, STYLEHUB_HUB_ACCOUNT: your-account
variables: {}
