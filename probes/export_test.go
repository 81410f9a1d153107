package probes

// RandomSequence lets a proof find out which calls the model probe will make.
var RandomSequence = randomSequence
