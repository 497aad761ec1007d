# SHA-256 of the release binaries, as published at SOURCE/vVERSION/bin/linux/ARCH/NAME.sha256.
kubernetes:
  sha256:
    1.33.13:
      amd64:
        kube-apiserver: 734d5d7ca2ad533cff1f705ea44a4b29bf0a515e467ff0678884db10e2461580
        kube-controller-manager: 99a6d7cd64a8ad58fea91cbda78ed2051f64c984b82e81e9fdea50a09b63c23c
        kube-scheduler: 9137677bc5459cb7c39edd13b8eaf9c94b6534934f3636985633b691dc482ded
        kubectl: 316d712726d857c20744c57cb36aa47cfc79bc0af7e82cebf3780244b654c073
        kubelet: 0415ef7778646172f7aad830cbe09a7d903461eef9e15cd34193b85d95dfff0d
        kube-proxy: 2253fdb7715d58cf8d27c0a526bece9d3a2db3fce39471db212f5de136575e44
      arm64:
        kube-apiserver: b879d2bbc059bf71da428ad386582bb95e11b1d3a43b6d9451376ddc89e03735
        kube-controller-manager: 31238044e9ddad1e83af405eee7a22ba514f62863192a338854e15026a605214
        kube-scheduler: bb6c1d2a563761c04b38968011d44da1818073e7c1538d215e1d0cccccff8e93
        kubectl: 9fe8aadd5aab9421978c7ac95de6fad304a3c4c0ce9dbf4127579779e0699080
        kubelet: db573f065eb9f9153b60270b209ea7992b79849ecac4387dbda88401fb2ed0ff
        kube-proxy: 3ddae5187df21ca988b3dabc5c21248f8e769f930bd262618c63a0a327a8de74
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
    1.35.7:
      amd64:
        kube-apiserver: 0317e382c47b721af23dfcf853073fbe76ebe26a592dffc42359e20be21047a8
        kube-controller-manager: 82c0dc57f9d066e4aef869c88386b2e1baacd30d12746dd09e08cf8e41492df8
        kube-scheduler: 93a3e6bb3521416aebef6382b3d0054d3cb304d8ecb37e062f6d7e9f7020e6e5
        kubectl: 12e97f9d23a9f6cbb87b89becd6bd291e1a858a3379a4e11e2c822c4c1530052
        kubelet: e48cbb9c62351aa95f455bdae3c9a9e9d7d644027c231ade7a67b868b2be3258
        kube-proxy: 1c22a8ff41efba86b32d50a24b1d07149e2f8a96a43b914bafd92b984f8f40f0
      arm64:
        kube-apiserver: 4e5fe160e7b90e84faab827e71a101f0472a920385abfb7f6bba36ee783529e1
        kube-controller-manager: 9125fca53876e58137305cf177bc2c67eab38adc7f2f70cfe1444d124c39d012
        kube-scheduler: 571faf2a0d19951aade0b3d4f5f2e0b2504ee3a14ccdd2cdd0668ccd04a3c33c
        kubectl: 5103d45b8881434d417694057b8ccb5ae79fd310a5c5c13e403c5e62e15909be
        kubelet: 0dc3f53fc51f6a6c26c437ec9eded016106ef931db2dd9b3905c656796bed438
        kube-proxy: 216b76b4ab7f642a1e305f6402a0a466af7cea1287bf89fefb9269396ba04dc2
