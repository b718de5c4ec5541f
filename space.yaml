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

# Downloaded when the Space is built: repository, files, commit.
preload_from_hub:
  - timm/vgg16.tv_in1k model.safetensors b8d8aa2dd860af9233c8c67385a8097fd6c35d3f
  - facebook/dinov2-small config.json,model.safetensors ed25f3a31f01632728cabb09d1542f84ab7b0056
  - facebook/sam-vit-base config.json,model.safetensors 70c1a07f894ebb5b307fd9eaaee97b9dfc16068f

# Environment variables, which anyone can read. For example, STYLEHUB_HUB_ACCOUNT: your-account
variables: {}
