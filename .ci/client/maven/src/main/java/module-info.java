module client {
    requires gpuev;
}
