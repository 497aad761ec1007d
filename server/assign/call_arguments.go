package assign

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

const argumentsPurpose = "arguments of a call"

// SealCall returns a call as it is stored: if its arguments hold a secret they are masked, and the true ones sealed.
func (a *Assigner) SealCall(call *pb.Call, mask value.Mask) (*pb.Call, error) {
	args, keywords, err := wire.CallArguments(call)
	if err != nil {
		return nil, err
	}
	stored, hasSecret := proto.CloneOf(call), false
	stored.SealedArguments = nil
	masked := value.MapScalars(value.Tuple{value.NewList(args...), keywords}, func(scalar value.Value) value.Value {
		text := value.Str(scalar)
		if _, isSecret := scalar.(value.Secret); isSecret {
			hasSecret = true
			return value.Masked
		}
		if hidden := mask.Text(text); hidden != text {
			hasSecret = true
			return hidden
		}
		return scalar
	}).(value.Tuple)
	if !hasSecret {
		return stored, nil
	}
	data, err := proto.Marshal(&pb.Call{Args: call.Args, Keywords: call.Keywords})
	if err != nil {
		return nil, err
	}
	stored.SealedArguments = a.seal.Seal(argumentsPurpose, data)
	return stored, wire.SetCallArguments(stored, masked[0].(*value.List).Items, masked[1].(*value.Dict))
}

// OpenCall is the inverse of SealCall.
func (a *Assigner) OpenCall(stored *pb.Call) (*pb.Call, error) {
	if len(stored.GetSealedArguments()) == 0 {
		return stored, nil
	}
	data, err := a.seal.Open(argumentsPurpose, stored.SealedArguments)
	if err != nil {
		return nil, err
	}
	var sealed pb.Call
	err = proto.Unmarshal(data, &sealed)
	call := proto.CloneOf(stored)
	call.Args, call.Keywords, call.SealedArguments = sealed.Args, sealed.Keywords, nil
	return call, err
}

// ArgumentMask returns the mask for what SealCall has taken out of a call. A node may repeat an argument, with a secret
// that is not in its own pillar.
func (a *Assigner) ArgumentMask(stored *pb.Call) value.Mask {
	opened, err := a.OpenCall(stored)
	if err != nil || opened == stored { // no node is given a call that cannot be opened
		return value.Mask{}
	}
	shown, secrets := scalarsOf(stored), value.NewList()
	for _, text := range scalarsOf(opened) {
		if slices.Contains(shown, text) {
			continue
		}
		secrets.Items = append(secrets.Items, value.NewSecret(text))
		for _, masked := range shown {
			for _, part := range maskedParts(text, masked) {
				secrets.Items = append(secrets.Items, value.NewSecret(part))
			}
		}
	}
	return value.MaskOf(secrets)
}

func scalarsOf(call *pb.Call) (texts []string) {
	args, keywords, _ := wire.CallArguments(call) // they were checked at submission
	value.MapScalars(value.NewList(append(args, keywords)...), func(scalar value.Value) value.Value {
		if secret, isSecret := scalar.(value.Secret); isSecret {
			texts = append(texts, secret.Reveal())
		} else {
			texts = append(texts, value.Str(scalar))
		}
		return scalar
	})
	return texts
}

// maskedParts returns the parts of a text for which the masks in its masked form stand, or nil if that is not its form.
func maskedParts(text, masked string) []string {
	around := strings.Split(masked, value.Masked)
	if len(around) == 1 {
		return nil
	}
	text, starts := strings.CutPrefix(text, around[0])
	text, ends := strings.CutSuffix(text, around[len(around)-1])
	if !starts || !ends {
		return nil
	}
	var parts []string
	for _, between := range around[1 : len(around)-1] {
		part, rest, found := strings.Cut(text, between)
		if !found {
			return nil
		}
		parts, text = append(parts, part), rest
	}
	return append(parts, text)
}
