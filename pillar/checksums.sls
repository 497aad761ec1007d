# SHA-256 of the release binaries, as published at SOURCE/vVERSION/bin/linux/ARCH/NAME.sha256.
kubernetes:
  sha256:
    1.34.10:
      amd64:
        kubelet: 59669fd1233989fda877aa8a785bd56d4c73e739afcd90596c62e0172af2738c
        kube-proxy: a57b516767aea789d50786916aadae7988061a48d8691cb76a512bc9f6016521
      arm64:
        kubelet: 8f9305c7c639056e9544af4d360119af03c43cec470b2fb28ddaca26525b2564
        kube-proxy: 86dbc6663e3b5ee3baad5110042272a0c05bc5e1c98c5001998f50ed448d863e
