package api

const ProgressRate = progressRate
