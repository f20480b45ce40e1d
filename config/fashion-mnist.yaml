# 60,000 images of clothes in 256 clusters. The file comes with Debian's and Ubuntu's package dataset-fashion-mnist.
seed: 1
output: ../out/fashion-mnist.h5
stages:
  clusters:
    task: kmeans
    data: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
    k: 256
