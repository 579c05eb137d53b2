package main

import (
	"context"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ballast-k8s/ballast/lifecycle"
	"github.com/ballast-k8s/ballast/topology"
)

// desired says what should run for a Database.
func desired(_ context.Context, db *Database) (lifecycle.Desired, error) {
	postgres := topology.Component{
		Name:     "postgres",
		Engine:   "patroni",
		Image:    db.Spec.Image,
		Replicas: &db.Spec.Instances,
		Storage:  resource.NewQuantity(int64(db.Spec.StorageGiB)<<30, resource.BinarySI),
	}
	return lifecycle.Desired{Spec: topology.Spec{
		Components:        []topology.Component{postgres},
		Stopped:           db.Spec.Stopped,
		TerminationPolicy: topology.Delete, // deleting a Database deletes its data
	}}, nil
}

// status says where in a Database Ballast writes its status.
func status(db *Database) *topology.Status { return &db.Status }
