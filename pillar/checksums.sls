# SHA-256 of the release binaries, as published at SOURCE/vVERSION/bin/linux/ARCH/NAME.sha256.
kubernetes:
  sha256:
    1.34.10:
      amd64:
        kube-apiserver: daef57d947b3f9cf3058e7c9635339ee4a54de7ff2c7d94e0c5721280e088396
        kube-controller-manager: 2096d333229562714e9ea683eeb745d36b49e0d48d871a8f64892bf349c9294b
        kube-scheduler: bbb86cdc7c0999d1cf6e1bd5fec539b0c80e594ce1b726b98b453f1b825f4d32
        kubectl: 95bd70842bd11a524d24acd5b68726899e3488e153e45e2b4ae846545beda050
        kubelet: 59669fd1233989fda877aa8a785bd56d4c73e739afcd90596c62e0172af2738c
        kube-proxy: a57b516767aea789d50786916aadae7988061a48d8691cb76a512bc9f6016521
      arm64:
        kube-apiserver: 23a8e7df99269347c2006a99de4f426fad36f290dcfb70de9ebc25e43d5b6cb5
        kube-controller-manager: a5439a457c8115e75b4747da90e793ca6d209faf20db04ca273ae1763caec5a1
        kube-scheduler: 9b18db732f4a7eae3c488fb321f7c848a356e6a7ebd3b2dca1d236fe2788584e
        kubectl: 52d3aeefea32fdfa3671ccd636be5da463ddfd0a2fc09d7bcbaedcff4c76cad5
        kubelet: 8f9305c7c639056e9544af4d360119af03c43cec470b2fb28ddaca26525b2564
        kube-proxy: 86dbc6663e3b5ee3baad5110042272a0c05bc5e1c98c5001998f50ed448d863e
